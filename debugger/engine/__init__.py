"""The front end's side of the debugger: it starts the program, moves it, and asks its agents."""
