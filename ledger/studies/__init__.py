"""The service, which holds every operation on a study, and the interface of a kind of study."""
