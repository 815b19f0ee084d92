"""The screens of the commands, one to a module. Each writes its lines on a `screen.Screen`."""
