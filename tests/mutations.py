"""Seeded damage to stored files, for the tests of their loaders."""

import copy
from collections import defaultdict

VALUES = [None, True, 0, -1, 1, 2, 7, 0.5, -0.0, 1e308, 10**9, 10**30, "", "x", "nan", "inf"]
VALUES += ["-inf", "a\0\n<b>$", [], [[]], [1], ["x", "x"], {}, {"x": 1}]


def _places(node):
    keys = list(node) if isinstance(node, dict) else range(min(len(node), 12))
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _places(node[key])


def mutated(data, random):
    """A copy of nested dicts and lists, in which one part is dropped, doubled or replaced."""
    data = copy.deepcopy(data)
    places = list(_places(data))
    by_name = defaultdict(list)  # so that long lists do not take all the damage
    for node, key in places:
        by_name[key].append((node, key))
    node, key = random.choice(random.choice(list(by_name.values())))
    alike = [other[at] for other, at in places if type(other[at]) is type(node[key])]
    way = random.random()
    if way < 0.15:
        del node[key]
    elif way < 0.25 and isinstance(node, list):
        node.insert(key, copy.deepcopy(node[key]))
    else:
        node[key] = copy.deepcopy(random.choice(alike if way < 0.5 else VALUES))
    return data


def garbled(content, random):
    """Bytes that were cut short, or had a few changed or taken out."""
    at = random.randrange(len(content))
    rest = content[at + random.choice([1, 1, 4, 40, len(content)]) :]
    return content[:at] + random.randbytes(random.choice([0, 1, 4])) + rest
