from approxsw.startup import load


def main() -> None:
    """Runs the `approxsw` command."""
    load("approxsw.cli.main").main()


if __name__ == "__main__":
    main()
