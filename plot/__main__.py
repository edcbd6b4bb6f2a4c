"""Started by `bench plot`, which puts the results as JSON on standard input.

With --check, it only shows by its exit status whether this Python has matplotlib.
"""
import sys

if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        import matplotlib
        sys.exit(0 if tuple(map(int, matplotlib.__version__.split(".")[:2])) >= (3, 6) else 1)
    from benchplot.main import main
    main()
