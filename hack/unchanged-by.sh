#!/usr/bin/env bash
# Runs a command, and fails if it changed a file that git does not ignore.
# Uncommitted work is no obstacle: the comparison is with the tree as it was.
set -euo pipefail

sums() {
	git ls-files -z --cached --others --exclude-standard | while IFS= read -r -d '' file; do
		[ ! -f "$file" ] || printf '%s\0' "$file"
	done | sort -zu | xargs -0 cksum
}

before=$(sums)
"$@"
after=$(sums)
if [ "$before" != "$after" ]; then
	echo "These files were stale, and '$*' has rewritten them. Commit them:" >&2
	printf '%s\n' "$before" "$after" | sort | uniq -u | cut -d' ' -f3- | sort -u >&2
	exit 1
fi
