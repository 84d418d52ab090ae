"""What the daemon needs of its computer: threads, a lock, a mailbox and the service manager."""
