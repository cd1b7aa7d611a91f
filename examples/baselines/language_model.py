"""A T5 model that ranks the admissible commands, as pretrained or after fine-tuning.

The prompt holds the task and the items handled so far. It stays the same during a search, so that
one pass of the model serves many steps, and no command is given twice under one prompt.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import torch
from interaction import TRAINED, Trace
from transformers import AutoTokenizer, T5ForConditionalGeneration

from relic_engine.agents import AgentView, EpisodeInfo
from relic_engine.policy.view import View

MODEL = "google/flan-t5-small"
MOVING = ("go to", "open")
HANDLING = ("take", "put", "clean", "heat", "cool", "use")
MAX_HANDLED = 6
"""No task needs more than 4 such commands. The agent gives up after this many."""
BATCH = 8
NEGATIVES = 6
"""How many commands that were never chosen under a prompt each update compares against."""


class Ranker:
    def __init__(self, weights: str | None = None) -> None:
        torch.set_num_threads(1)
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = T5ForConditionalGeneration.from_pretrained(MODEL).eval()
        if weights:
            self.model.load_state_dict(torch.load(TRAINED / weights), strict=False)
        self.examples: dict[str, list[str]] = {}

    def encode(self, prompts: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = self.tokenizer(prompts, padding=True, return_tensors="pt")
        return self.model.encoder(**tokens).last_hidden_state, tokens.attention_mask

    def log_probabilities(
        self, encoded: tuple[torch.Tensor, torch.Tensor], commands: Sequence[list[str]]
    ) -> torch.Tensor:
        """For each prompt, the log probability of each of its commands.

        A prompt's commands are packed into one sequence, and masked from each other. T5's positions
        are relative, so this gives what scoring them one by one would, at a fraction of the cost.
        """
        inputs, targets, owners = [], [], []
        for texts in commands:
            rows = self.tokenizer(texts).input_ids
            inputs.append([token for row in rows for token in (0, *row[:-1])])
            targets.append([token for row in rows for token in row])
            owners.append([number for number, row in enumerate(rows, 1) for _ in row])
        inputs, targets, owners = map(_padded, (inputs, targets, owners))
        visible = (owners[:, :, None] == owners[:, None, :]).tril()[:, None]
        hidden = self.model.decoder(
            inputs,
            attention_mask=torch.where(visible, 0, -torch.inf).to(encoded[0].dtype),
            encoder_hidden_states=encoded[0],
            encoder_attention_mask=encoded[1],
            use_cache=False,
        ).last_hidden_state
        real = owners > 0
        logits = self.model.lm_head(hidden[real]).float()
        losses = torch.nn.functional.cross_entropy(logits, targets[real], reduction="none")
        sums = torch.zeros(len(commands), int(owners.max()))
        return sums.index_put((real.nonzero()[:, 0], owners[real] - 1), -losses, accumulate=True)


def load_ranker(weights: str | None = None, examples: int = 0, per_token: bool = False) -> Ranker:
    ranker = Ranker(weights)
    ranker.model.to(torch.bfloat16)
    if examples:
        ranker.examples = json.loads((TRAINED / "examples.json").read_text())
    return ranker


class LanguageModel:
    def __init__(
        self, episode: EpisodeInfo, examples: int = 0, per_token: bool = False, weights: str = ""
    ) -> None:
        self._ranker: Ranker = episode.resources
        self._examples, self._per_token, self._prompt = examples, per_token, ""

    @torch.inference_mode()
    def act(self, view: AgentView) -> str | None:
        options, ranker = _untried(view), self._ranker
        if not options or len(_handled(view)) >= MAX_HANDLED:
            return None
        examples = ranker.examples.get(view.task.type, [])[: self._examples]
        prompt = " ".join([*examples, _prompt(view)])
        if prompt != self._prompt:
            self._prompt, self._encoded, self._scores = prompt, ranker.encode([prompt]), {}
        if new := [text for text in options if text not in self._scores]:
            (scores,) = ranker.log_probabilities(self._encoded, [new]).tolist()
            for text, score in zip(new, scores, strict=True):
                length = len(ranker.tokenizer(text).input_ids) if self._per_token else 1
                self._scores[text] = score / length
        return options[max(options, key=self._scores.__getitem__)]


class Lesson(NamedTuple):
    prompt: str
    choices: list[tuple[str, set[str]]]
    """Each command that was given under the prompt, with all that could have been."""


def lessons_of(win: Trace) -> list[Lesson]:
    choices = defaultdict(list)
    for view, command, _ in win.transitions:
        if (chosen := _unnumbered(command.text)) in (options := _untried(view)):
            choices[_prompt(view)].append((chosen, set(options)))
    return [Lesson(*each) for each in choices.items()]


def short_wins(traces: Iterable[Trace]) -> list[Trace]:
    """The wins in which exploration handled no more items than the longest task needs."""
    return [each for each in traces if each.won and len(_handled(each.transitions[-1].after)) <= 4]


def choose_examples(wins: Iterable[Trace]) -> dict[str, list[str]]:
    """For each type of task, its shortest wins, a step at a time in the words of the prompt."""
    examples = defaultdict(list)
    for win in sorted(wins, key=lambda win: len(win.transitions)):
        task = win.transitions[0].before.task
        if len(examples[task.type]) < 3:
            commands = ", ".join(_unnumbered(each.command.text) for each in win.transitions)
            examples[task.type].append(f"Task: {task.sentence} Commands: {commands}.")
    return examples


def fine_tune(wins: Iterable[Trace], updates: int, rate: float = 1e-3) -> dict[str, torch.Tensor]:
    """Teaches the model to rank each winning command first. Returns the weights that changed."""
    lessons = [lesson for win in wins for lesson in lessons_of(win)]
    ranker, chance = Ranker(), random.Random(0)
    ranker.model.shared.requires_grad_(False)
    ranker.model.lm_head.requires_grad_(False).to(torch.bfloat16)
    tuned = {name: x for name, x in ranker.model.named_parameters() if x.requires_grad}
    optimizer = torch.optim.AdamW(tuned.values(), rate, fused=True)
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = rate * min((update + 1) / 8, 1 - update / updates)
        batch = chance.choices(lessons, k=BATCH)
        commands = [_compared(lesson, chance) for lesson in batch]
        with torch.autocast("cpu", torch.bfloat16):
            encoded = ranker.encode([lesson.prompt for lesson in batch])
            scores = ranker.log_probabilities(encoded, commands)
        loss = sum(map(_ranking_loss, batch, commands, scores)) / BATCH
        loss.backward()
        torch.nn.utils.clip_grad_norm_(tuned.values(), 1)
        optimizer.step()
        optimizer.zero_grad()
    return {name: weights.detach().bfloat16() for name, weights in tuned.items()}


def _compared(lesson: Lesson, chance: random.Random) -> list[str]:
    """The chosen commands, and a sample of the rest in which walks and others weigh the same."""
    chosen = sorted({command for command, _ in lesson.choices})
    rest = sorted(set().union(*(options for _, options in lesson.choices)) - set(chosen))
    chance.shuffle(rest)
    walks = [text for text in rest if text.startswith("go to")]
    others = [text for text in rest if text not in walks][: NEGATIVES // 2]
    return chosen + (others + walks)[:NEGATIVES]


def _ranking_loss(lesson: Lesson, commands: list[str], scores: torch.Tensor) -> torch.Tensor:
    offered = [[text in options for text in commands] for _, options in lesson.choices]
    logits = torch.where(torch.tensor(offered), scores[: len(commands)], -torch.inf)
    chosen = torch.tensor([commands.index(command) for command, _ in lesson.choices])
    return torch.nn.functional.cross_entropy(logits, chosen, reduction="sum") / len(chosen) ** 0.5


def _prompt(view: View) -> str:
    handled = "".join(f" {_unnumbered(text)}," for text in _handled(view))
    return f"Task: {view.task.sentence} Commands:{handled} What is the next command?"


def _handled(view: View) -> list[str]:
    return [text for text in view.memory.commands if text.startswith((*HANDLING, "move"))]


def _untried(view: View) -> dict[str, str]:
    """Admissible commands by their words alone. Only a walk is repeated, under a new prompt."""
    handled = _handled(view)
    tried = {*handled, *takewhile(lambda text: text not in handled, view.memory.commands[::-1])}
    options: dict[str, str] = {}
    for verb in MOVING + HANDLING:
        for command in view.options(verb):
            if command.text not in tried:
                options.setdefault(_unnumbered(command.text), command.text)
    return options


def _unnumbered(text: str) -> str:
    return re.sub(r" \d+", "", text)


def _padded(rows: list[list[int]]) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
