"""Workers that join their master over the network."""
