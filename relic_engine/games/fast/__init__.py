"""The fast engine: it compiles a game's own domain, goal and grammar into Python functions.

Reading: `syntax`, `formulas`, `domain` and `problem` for PDDL; `templates` and `grammar` for text.
Compiling: `joins`, `offers` and `narration` write into a `source`, led by `compiler`.
Playing: `loader` builds a game's `indexes` for the `runtime`; `grounding` and `reachability`
cover effects that ALFWorld's rules do not have.
"""
