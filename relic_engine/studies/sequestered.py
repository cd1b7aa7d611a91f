"""The oracle, for the evaluator alone. No policy, observer or selection step imports this."""

SEQUESTERED_ARMS = {
    "canonical-program": {
        "kind": "program",
        "fragments": ["openUnvisited", "goNonDestination", "goUnvisitedAny"],
    }
}
