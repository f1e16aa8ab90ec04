"""When each pathway runs, and how its findings are carried in between. All of it is on the host."""
