"""Plans what to drop under overload. docs/shedding-plans.md has the method.

After Tatbul, Çetintemel and Zdonik, "Staying FIT" (VLDB 2007), called "the talk" here.
"""
