import pytest

from ledger.errors import BadInput
from relic_engine.policy.stages import chain, obstruction
from relic_engine.policy.task import CLEAN, HEAT, SIMPLE, TASK_TYPES, TWO, read_task


@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_nothing_makes_the_target_takeable_without_locate_target(task_type):
    found = obstruction(task_type, ["LocateTarget"])
    assert not found.realizable
    # Six stages remain: 1 + 6 + 30 + 120 + 360 + 720 + 720 orderings of 0 to 6 of them.
    assert found.orderings_tried == 1957
    assert (found.unmet_precondition, found.blocked_stage) == ("target takeable", "AcquireTarget")
    assert found.working_order is None


@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_the_same_checker_finds_the_controllers_order_with_every_stage(task_type):
    found = obstruction(task_type, [])
    assert found.realizable
    assert found.orderings_tried == 13700  # 1 + 7 * 1957
    assert found.working_order == tuple(stage.name for stage in chain(task_type))


def test_chains():
    fetch, place = ["LocateTarget", "AcquireTarget"], ["LocateDestination", "Deliver"]
    assert [stage.name for stage in chain(HEAT)] == [*fetch, "Heat", *place]
    assert [stage.name for stage in chain(TWO)] == [*fetch, *place, *fetch, *place]


def test_withholding_a_stage_obstructs_only_the_tasks_that_need_it():
    assert obstruction(SIMPLE, ["Clean"]).realizable
    found = obstruction(CLEAN, ["Clean"])
    assert (found.unmet_precondition, found.blocked_stage) == ("target cleaned", "Deliver")
    found = obstruction(SIMPLE, ["Deliver"])
    assert (found.unmet_precondition, found.blocked_stage) == ("target delivered", None)


def test_a_mistyped_name_is_no_obstruction():
    with pytest.raises(BadInput, match=r"'LocateTaget'.*LocateTarget"):
        obstruction(SIMPLE, ["LocateTaget"])
    with pytest.raises(BadInput, match="'pick'"):
        obstruction("pick", [])


@pytest.mark.parametrize(
    ("task_type", "treatment", "sentences"),
    [
        ("pick_and_place_simple", None, ["put a cd in safe", "put some cd on safe"]),
        (
            "pick_two_obj_and_place",
            None,
            ["put two cd in safe", "find two cd and put them in safe"],
        ),
        (
            "look_at_obj_in_light",
            None,
            ["look at cd under the safe", "examine the cd with the safe"],
        ),
        (
            "pick_clean_then_place_in_recep",
            "clean",
            ["put a clean cd in safe", "clean some cd and put it in safe"],
        ),
        (
            "pick_heat_then_place_in_recep",
            "heat",
            ["put a hot cd in safe", "heat some cd and put it in safe"],
        ),
        (
            "pick_cool_then_place_in_recep",
            "cool",
            ["put a cool cd in safe", "cool some cd and put it in safe"],
        ),
    ],
)
def test_the_twelve_sentences(task_type, treatment, sentences):
    for sentence in sentences:
        task = read_task(f"You are in a room.\n\nYour task is to: {sentence}.")
        assert (task.type, task.treatment) == (task_type, treatment)
        assert (task.target, task.destination) == ("cd", "safe")


def test_another_sentence_is_named():
    with pytest.raises(BadInput, match="slice a tomato"):
        read_task("Your task is to: slice a tomato.")
