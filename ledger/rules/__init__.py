"""The protocol, as pure functions: the state of a study, the one check, draws and gates."""
