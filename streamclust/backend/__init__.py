"""How alike two groups of turns are: by voice, by turn-taking and by radio id."""
