import random


def mixtures(pieces, count=1500):
    """The same random texts on every run, each made of a few of the pieces."""
    chance = random.Random(1)
    return ("".join(chance.choices(pieces, k=chance.randint(1, 14))) for _ in range(count))
