//! The words that people bring from Ansible, Python and Helm, and what to write for each.

/// Each row has foreign words, separated by spaces, and what to do instead.
pub type Habits = &'static [(&'static str, &'static str)];

pub const FILTERS: Habits = &[
    ("quote squote", "a printed value needs no quoting, and `string` makes text of a number"),
    ("nindent", "a printed value needs no indenting, so print it where it belongs, with `{{` and not `{{-`"),
    ("toYaml", "print the list or map itself, or write `to_yaml` for text"),
    ("pprint", "write `to_nice_json`"),
    ("from_yaml_all", "write `split(\"\\n---\\n\") | map(\"from_yaml\")`"),
    ("b64enc", "write `b64encode`"),
    ("b64dec", "write `b64decode`"),
    ("hash checksum sha1 md5 sha256sum to_uuid", "write `sha256`"),
    ("random shuffle password_hash", "it would change at every render, so derive a value with `sha256`"),
    ("trunc truncate", "write a slice such as `text[:63]`, or `dns_label` for a name"),
    ("trimPrefix", "write `text.removeprefix(\"a\")`"),
    ("trimSuffix", "write `text.removesuffix(\"a\")`"),
    ("printf center", "write `\"%s-%5s\" | format(a, b)`"),
    ("comment wordwrap urlencode", "write `replace` or `regex_replace`"),
    ("wordcount", "write `split | length`"),
    ("toString str", "write `string`"),
    ("len", "write `length`"),
    ("type_debug", "write a test such as `is string` or `is mapping`"),
    ("splitList", "write `split`"),
    ("merge", "write `combine`"),
    ("keys", "write `map.keys()`"),
    ("values", "write `map.values()`"),
    ("basename", "write `split(\"/\") | last`"),
    ("dirname splitext", "write `text.rsplit(separator, 1)`"),
    ("path_join", "write `join(\"/\")`"),
    ("urlsplit", "write `regex_search`"),
    ("pow root log", "write `a ** b`, or `a ** 0.5` for a root; there is no logarithm"),
    ("human_to_bytes", "write `quantity | int`"),
    ("human_readable filesizeformat", "write `quantity`"),
    ("symmetric_difference", "write `a | union(b) | difference(a | intersect(b))`"),
    ("rekey_on_member", "write `dict(list | map(attribute=\"name\") | zip(list))`"),
    ("json_query extract", "write a `for` loop, or `selectattr` and `map`"),
    ("subelements product permutations combinations zip_longest", "write `for` loops"),
];

pub const TESTS: Habits = &[
    ("contains", "write `item in list`, or `search` for text"),
    ("regex", "write `search`"),
    ("subset superset", "write `a | difference(b) == []`"),
    ("any", "write `list | select | length > 0`"),
    ("all", "write `list | reject | length == 0`"),
    ("version", "compare `split(\".\") | map(\"int\")` with a list of numbers"),
    ("empty", "write `not value`"),
];

pub const METHODS: Habits = &[
    (
        "append extend insert",
        "a list cannot change, so write `set ns.list = ns.list + [item]` after `set ns = namespace(list=[])`",
    ),
    ("update setdefault", "a map cannot change, so write `map | combine(other)`"),
    ("pop remove", "a value cannot change, so write `reject`, `difference` or a slice"),
    ("format", "write `\"%s-%s\" | format(a, b)`, or join with `~`"),
    ("zfill rjust ljust", "write `\"%05d\" | format(number)` or `\"%5s\" | format(text)`"),
    ("partition rpartition", "write `split(separator, 1)` or `rsplit(separator, 1)`"),
    ("has_key contains", "write `key in value`"),
    ("iteritems", "write `items()`"),
    ("isnumeric isdecimal", "write `isdigit()`"),
];

pub const FUNCTIONS: Habits = &[
    ("enumerate", "write `loop.index0` inside the loop"),
    ("include tpl template", "a template stands alone, so `set` a value or write a `macro`"),
    ("now", "it would change at every render, so use `subject.metadata.creationTimestamp`"),
];

pub const VARIABLES: Habits = &[
    ("Values values parameters vars", "write `params`"),
    ("Release ns", "the subject's name is `name`"),
    ("metadata", "write `subject.metadata`"),
    ("omit null nil", "write `none`, and the field is left out"),
];

/// The filters and tests whose arguments are not quite Ansible's, and how to call each.
pub const ARGUMENTS: Habits = &[
    ("ternary", "write `ternary(if_true, if_false)`, without names"),
    ("regex_replace", "write `regex_replace(pattern, replacement)`, without names for these two"),
    ("regex_escape", "write `regex_escape` alone"),
    ("min", "write `[a, b] | min`"),
    ("max", "write `[a, b] | max`"),
    ("sort", "name them, as in `sort(reverse=true, attribute=\"a\")`"),
    ("truthy falsy", "write `is truthy` alone, or `| bool` to read text such as \"false\""),
];

/// Text to append to an error about `word`, if `habits` has a row for it.
pub fn advice(habits: Habits, word: &str) -> Option<String> {
    let (_, advice) = habits.iter().find(|(words, _)| words.split(' ').any(|known| known == word))?;
    Some(format!(": {advice}"))
}
