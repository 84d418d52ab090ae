"""Opens the instruments, polls them, and runs other jobs between the polls."""
