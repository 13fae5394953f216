#!/usr/bin/env python3
"""Records what Ansible makes of each case in tests/data/ansible/expressions.txt.

Usage: pip install ansible-core==2.19.15 Jinja2==3.1.6 && scripts/record_ansible.py
"""

import json
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template

FOLDER = Path(__file__).resolve().parent.parent / "tests/data/ansible"


def read_cases() -> list[str]:
    """Returns the cases, without comments and the indented lines about our own results."""
    lines = (FOLDER / "expressions.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith(("#", " "))]


def run(case: str) -> dict[str, object]:
    # The variables are read again each time, because a case such as `list.append(1)` changes them.
    variables = json.loads((FOLDER / "variables.json").read_text(encoding="utf-8"))
    source = case if case.startswith(("{%", "{{")) else "{{ " + case + " }}"
    try:
        # A playbook doubles its backslashes first. This reads them as a template file does.
        value = Templar(variables=variables).template(trust_as_template(source), escape_backslashes=False)
    except AnsibleError:
        return {"case": case, "fails": True}
    # Bytes and Ansible's `omit` have no JSON form, so their type stands for them.
    return {"case": case, "value": json.loads(json.dumps(value, default=lambda other: type(other).__name__))}


def main() -> None:
    init_plugin_loader()
    lines = [json.dumps(run(case), ensure_ascii=False) + "\n" for case in read_cases()]
    (FOLDER / "results.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
