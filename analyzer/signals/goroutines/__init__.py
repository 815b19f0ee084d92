"""What goroutines are doing, and which dumps show one process."""
