"""Every rule, by name."""

from gitops_check.rules import destination, labels, ownership, projects, rendering, spec, umbrellas
from gitops_check.rules.rule import Rule

RULES: dict[str, Rule] = {
    rule.name: rule
    for module in (spec, projects, destination, rendering, labels, ownership, umbrellas)
    for rule in vars(module).values()
    if isinstance(rule, Rule)
}
