"""The core: frames and time in, events out. It opens no socket and reads no clock."""
