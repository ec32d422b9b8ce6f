"""What runs on the hosts: the master, the workers, the reducers and the transport between them."""
