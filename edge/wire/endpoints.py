"""Where the daemon listens unless told otherwise."""

FRAMES = "tcp://127.0.0.1:5555"
READINGS = "tcp://127.0.0.1:5556"
HISTORY = "tcp://127.0.0.1:5557"
METRICS = "http://127.0.0.1:9555"
