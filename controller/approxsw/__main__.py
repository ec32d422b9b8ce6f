from approxsw.startup import load


def main() -> None:
    load("approxsw.cli.main").main()


if __name__ == "__main__":
    main()
