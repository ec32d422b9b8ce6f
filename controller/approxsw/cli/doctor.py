"""`approxsw doctor`."""

_ROW = "{:<20}{:<9}{:<22}{}"


def doctor() -> None:
    """Look for p4c, BMv2, Mininet and root. Say where to get what is missing."""
    from approxsw.net import requirements
    from approxsw.pipeline.program import P4_SOURCES

    print(_ROW.format("", "", "needed for", "").rstrip())
    for requirement in requirements.ALL:
        place = requirement.find()
        state = "missing" if place is None else "found"
        print(
            _ROW.format(requirement.name, state, requirement.purpose, place or requirement.remedy)
        )
    print("\nJobs on the embedded switch, the default, need none of these.")
    print(f"The P4 sources are in {P4_SOURCES.resolve()}")
