"""Goroutine stacks as objects, what each goroutine is doing, and the dumps of each process."""
