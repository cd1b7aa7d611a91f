"""`python -m relic_engine.policy.dqn.train` runs the trainer in `relic_engine.training.dqn`."""

import runpy

if __name__ == "__main__":
    runpy.run_module("relic_engine.training.dqn", run_name="__main__")
