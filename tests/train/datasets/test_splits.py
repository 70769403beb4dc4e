import numpy as np
import pytest

from pig_train.datasets.splits import hold_back_ends, hold_back_groups, hold_back_latest


def group_of(example):
    return example[0]


def label_of(example):
    return example[1]


def latest(examples, **options):
    return hold_back_latest(examples, group_of, lambda one: [label_of(one)], **options)


def test_the_latest_whole_groups_are_held_back_and_every_class_keeps_something_to_learn():
    examples = [(day, "cough") for day in "abcde" for _ in range(10)] + [("e", "scream")]
    training, held = latest(examples)
    assert (set(held), len(training)) == ({("d", "cough")}, 41)


def test_a_small_class_gives_more_than_its_share_to_reach_the_least_that_is_asked():
    examples = [(f"{number:02}", "cough") for number in range(16)]
    assert [len(latest(examples, at_least=least)[1]) for least in (0, 8)] == [4, 8]


def test_the_end_of_each_scene_is_held_back():
    examples = [(scene, number) for number in range(10) for scene in "ab"]
    assert hold_back_ends(examples, group_of, 0.2)[1] == [("a", 8), ("a", 9), ("b", 8), ("b", 9)]


def test_a_recording_that_is_most_of_its_class_gives_its_last_clips():
    examples = [("long", "cough", number) for number in range(8)] + [(n, "cough") for n in "ab"]
    assert hold_back_groups(examples, group_of, label_of, 0.2)[1] == examples[6:8]


@pytest.mark.parametrize("seed", range(10))
def test_no_example_is_lost_and_no_group_lies_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    examples = [
        (f"recording{group}", f"class{group % 3}", number)
        for group in range(30)
        for number in range(rng.integers(1, 6))
    ]
    for training, held in (latest(examples), hold_back_groups(examples, group_of, label_of, 0.3)):
        assert sorted(training + held) == sorted(examples)
        assert not set(map(group_of, training)) & set(map(group_of, held))
        assert set(map(label_of, training)) == set(map(label_of, held))


@pytest.mark.parametrize("farms", [2, 3, 6])
def test_a_whole_farm_is_held_back_although_none_fits_the_share(farms):
    examples = [(f"farm{farm}", "cough", n) for farm in range(farms) for n in range(40)]
    held = hold_back_groups(examples, group_of, label_of, 0.15)[1]
    assert (len(held), len(set(map(group_of, held)))) == (40, 1)
