package podrules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

const (
	// PolicyAnnotation holds an agent policy, in base64.
	PolicyAnnotation = kata.ConfigPrefix + "agent.policy"
	// SummaryAnnotation tells the rules what a pod's own initdata and agent policy hold, because CEL can unpack neither.
	// No rule refuses by it, so a false one misleads only its author.
	SummaryAnnotation = "ccruntime.confidentialcontainers.org/initdata-summary"

	summaryVersion = "v1"
	// markLength is enough of the end of initdata's annotation to hold gzip's checksum.
	markLength = 16
)

// summaryWord is what a summary keeps of a command: printable ASCII, but not the semicolon that ends a part.
var summaryWord = regexp.MustCompile(`[!-:<-~]+`)

// InitData is what the rules know of the initdata that a pod gets.
type InitData struct {
	HasPolicy        Answer `json:"hasPolicy"`
	AllowsExec       Answer `json:"allowsExec"`
	HasImageSettings Answer `json:"hasImageSettings"`
	HasLogin         Answer `json:"hasLogin"`
	NamesBroker      Answer `json:"namesBroker"`
}

// NoInitData describes a guest as Kata ships it, and UnknownInitData one whose initdata we have not seen.
var (
	NoInitData      = InitDataOf(initdata.Document{})
	UnknownInitData = InitData{Unknown, Unknown, Unknown, Unknown, Unknown}
)

// unreadInitData is what a pod brings with no summary. It is taken to have a login, since a pod that needs one has no other place for it.
var unreadInitData = InitData{HasPolicy: Unknown, AllowsExec: Unknown, HasImageSettings: Unknown, HasLogin: Yes, NamesBroker: Unknown}

// InitDataOf describes a document.
func InitDataOf(document initdata.Document) InitData {
	return InitData{
		HasPolicy:        yesIf(document.HasPolicy()),
		AllowsExec:       AnswerOf(document.Exec()),
		HasImageSettings: yesIf(document.HasImageSettings()),
		HasLogin:         yesIf(document.HasRegistryLogin()),
		NamesBroker:      yesIf(document.Broker().URL != ""),
	}
}

// Command is what a container's probe or hook runs.
type Command struct {
	Container string
	Words     []string
}

// Summary is the value of SummaryAnnotation for a pod with some annotations. It repeats the ends of
// those that it describes, and counts no more once one of them changes. The guest runs the exceptions, whatever AllowsExec says.
func (d InitData) Summary(annotations map[string]string, exceptions ...Command) string {
	parts, facts := []string{summaryVersion}, asStrings(d)
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		parts = append(parts, name+"="+facts[name])
	}
	endOf := func(name string) string { return annotations[name][max(0, len(annotations[name])-markLength):] }
	parts = append(parts, "for "+endOf(initdata.Annotation)+endOf(PolicyAnnotation))
	for _, command := range exceptions {
		words := summaryWord.FindAllString(strings.Join(command.Words, " "), -1)
		parts = append(parts, command.Container+" runs "+strings.Join(words, " "))
	}
	return strings.Join(parts, "; ")
}

// isExcepted is the CEL that finds a command of the container c among a summary's exceptions.
func isExcepted(command string) string {
	return `(c.?name.orValue("") + " runs " + ` + command + `.join(" ").findAll("` + summaryWord.String() + `").join(" ")) in $summary`
}

// summarised is the CEL that reads InitData from a summary.
func summarised() string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(asStrings(InitData{}))) {
		fields = append(fields, fmt.Sprintf(`"%[1]s": "%[1]s=yes" in $summary ? "yes" : "%[1]s=no" in $summary ? "no" : "unknown"`, name))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

var initDataVariables = []Variable{
	{"bringsInitData", Literal(initdata.Annotation) + ` in $annotations`},
	{"bringsPolicy", Literal(PolicyAnnotation) + ` in $annotations`},
	{"mark", fmt.Sprintf(`"for " + [%s, %s].map(value, value.substring([0, size(value) - %d].max())).join()`,
		annotation(initdata.Annotation), annotation(PolicyAnnotation), markLength)},
	// The summary is a list of its parts, and is empty if none is about what the pod brings.
	{"summary", `$unpacked != "" ? $unpacked.split("; ") : [string($facts.summary), ` + annotation(SummaryAnnotation) + `].map(text, text.split("; "))
		.filter(parts, "` + summaryVersion + `" in parts && $mark in parts)[?0].orValue([])`},
	{"initData", `size($summary) > 0 ? ` + summarised() + ` : $bringsInitData ? ` + Literal(unreadInitData) + ` : $facts`},
	{"isUnread", `size($summary) == 0 && ($bringsInitData || $bringsPolicy)`},
	{"allowsExec", `$isUnread ? "unknown" : $initData.allowsExec`},
	{"unreadAdvice", `$isUnread ? ". The API server cannot unpack what the pod brings, so ask ccruntime check" : ""`},
}
