"""The messages that travel over ZeroMQ, and the clients that send and receive them."""
