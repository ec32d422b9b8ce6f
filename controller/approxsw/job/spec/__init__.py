"""What a job is: its commands, its files, and the plan that every host is given."""
