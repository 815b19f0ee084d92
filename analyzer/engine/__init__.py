"""The engine, which runs the rules and turns what they detect into findings with advice."""
