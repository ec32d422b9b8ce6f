"""The hosts: splits, mappers, the transport, the reducer and the master."""
