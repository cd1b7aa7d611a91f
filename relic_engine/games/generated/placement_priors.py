"""Priors that alfworld's tables lack, fitted to 474 official games of the validation splits.

Every figure here shapes the worlds, and so their ids. See GENERATORS before changing one.
"""

from relic_engine.games.generated.chance import urn

# Odds that an object lies on each kind of receptacle, among the kinds in its room that take it:
# a maximum-likelihood fit to the objects that are not the task's target, with CounterTop at 20.
# The towel holders, which nearly always win, are capped.
PLACE_ODDS = {
    "ArmChair": 7,
    "BathtubBasin": 22,
    "Bed": 38,
    "Cabinet": 22,
    "Cart": 14,
    "CoffeeMachine": 18,
    "CoffeeTable": 14,
    "CounterTop": 20,
    "Desk": 14,
    "DiningTable": 24,
    "Drawer": 10,
    "Dresser": 13,
    "Fridge": 15,
    "GarbageCan": 4,
    "HandTowelHolder": 1000,
    "LaundryHamper": 0,
    "Microwave": 4,
    "Ottoman": 7,
    "Safe": 8,
    "Shelf": 11,
    "SideTable": 10,
    "SinkBasin": 5,
    "Sofa": 15,
    "StoveBurner": 115,
    "TVStand": 11,
    "Toaster": 0,
    "Toilet": 11,
    "ToiletPaperHanger": 8,
    "TowelHolder": 1000,
}

COPIES = urn({1: 39, 2: 34, 3: 27})
TARGET_COPIES = urn({1: 37, 2: 27, 3: 22, 4: 14})
PAIR_COPIES = urn({2: 45, 3: 25, 4: 30})
SINGLE_KINDS = frozenset({"HandTowel", "PaperTowelRoll", "TeddyBear", "Towel", "WateringCan"})
FLOOR_KINDS = frozenset(
    {"BaseballBat", "BasketBall", "Boots", "Plunger", "ScrubBrush", "TennisRacket"}
)
# These are missing from the placement tables, so they can be taken but never put down.
UNLISTED_PLACES = {
    "PaperTowelRoll": {"CounterTop", "DiningTable", "GarbageCan", "Shelf"},
    "TeddyBear": {"Bed"},
}
# Seen but never taken. Each stands on one receptacle of these kinds, if the room has any.
FIXTURE_PLACES = {
    "DeskLamp": ("Desk", "Dresser", "SideTable"),
    "HousePlant": ("CoffeeTable", "CounterTop", "DiningTable", "Shelf", "SideTable"),
    "Television": ("CoffeeTable", "Dresser", "TVStand"),
}
# Too small to be asked to hold two objects.
SMALL_RECEPTACLES = frozenset(
    {"CoffeeMachine", "HandTowelHolder", "StoveBurner", "ToiletPaperHanger", "TowelHolder"}
)

# A floor plan gives no pose for some receptacles. Official games have them all the same, without
# doors. How many to add of a kind that has no pose at all (one, if it is not listed here):
UNPOSED = {
    "Drawer": [1, 1, 2, 3, 4, 5, 6],
    "HandTowelHolder": urn({1: 3, 2: 2}),
    "StoveBurner": [4],
    "TowelHolder": urn({1: 5, 2: 2}),
}
# And of a kind that has some:
PARTLY_POSED = {
    "Cabinet": urn({0: 29, 1: 2, 2: 3, 3: 4, 4: 3, 5: 2, 8: 4}),
    "Drawer": urn({0: 50, 1: 12, 2: 8, 3: 2, 4: 3}),
    "Shelf": urn({0: 24, 1: 7, 2: 3}),
}
# Percent of added receptacles that share the location of a receptacle of another kind.
BESIDE = {"CoffeeMachine": ("CounterTop", 25), "Toaster": ("CounterTop", 25)}
# Percent of burner pairs that share one location. A pan on either then lies on both.
PAIRED_BURNERS = 60
# Percent of receptacles whose contents also count as lying on one of another kind.
OVERLAPS = {
    "CoffeeMachine": ("CounterTop", 90),
    "Shelf": ("Desk", 25),
    "StoveBurner": ("CounterTop", 25),
}
