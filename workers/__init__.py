"""Everything that runs: agents, state, trainer, HTTP, command line and local servers."""
