"""What only the evaluator is handed. No policy, observer or selection step imports this."""

SEQUESTERED_ARMS = {
    "canonical-program": {
        "kind": "program",
        "fragments": ["openUnvisited", "goNonDestination", "goUnvisitedAny"],
    }
}
