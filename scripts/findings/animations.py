"""Draws the README's animated GIFs."""

from pathlib import Path

from .runner import run_epigrid

# For each model: the flags of `epigrid sim`, and the model's parameters.
ANIMATIONS = {
    "sir": (
        "--scale 3 --max-steps 110",
        "size=88 p_infect=0.13 latent_steps=1 density=0.9 p_vaccinated=0.08 initial_infected=4",
    ),
    "town": ("--scale 11 --max-steps 70 --style fancy", "size=24 p_i=0.13 p_d=0.02 p_ii=0.02"),
    "walkers": ("--scale 8 --max-steps 90", "size=33 people=300 initial_infected=3"),
}


def draw(figures: Path) -> None:
    for model, (flags, params) in ANIMATIONS.items():
        settings = (f"--set={param}" for param in params.split())
        run_epigrid("sim", model, "--seed=1", "--gif", figures / f"{model}.gif", *flags.split(), *settings)
