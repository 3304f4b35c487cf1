package tomledit

import (
	"regexp"
	"strings"
)

var (
	templateLines = regexp.MustCompile(`(?m)^[^\n]*?(?:\{\{(?s:.*?)\}\}[^\n]*?)+$`)
	notLineEnd    = regexp.MustCompile(`[^\n]+`)
	plainKey      = regexp.MustCompile(`^[ \t]*[\w"'][^{}#=\n]*=`)
)

// maskActions blanks the lines that hold template actions, keeping every offset. A key with an action
// in its value gets an empty one. A header with an action in it becomes one that matches nothing.
func maskActions(text string) string {
	return templateLines.ReplaceAllStringFunc(text, func(lines string) string {
		blank := notLineEnd.ReplaceAllStringFunc(lines, func(line string) string { return strings.Repeat(" ", len(line)) })
		if strings.HasPrefix(strings.TrimSpace(lines), "[") && strings.HasPrefix(blank, "   ") {
			return "[_]" + blank[3:]
		}
		if start := plainKey.FindString(lines); start != "" && strings.HasPrefix(blank[len(start):], "  ") {
			return start + `""` + blank[len(start)+2:]
		}
		return blank
	})
}
