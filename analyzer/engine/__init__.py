"""Private. Runs rules and turns what they detect into findings with advice."""
