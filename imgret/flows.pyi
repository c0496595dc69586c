# The folder flows/ is installed as imgret.flows. In a checkout, this shows it to a type checker.
from flows import *  # noqa: F403
