"""The master, which schedules attempts and gives each task its verdict."""
