package manifestedit

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
)

// jsonEditor is for one JSON value, or several in a row. The YAML parser refuses some valid JSON, such as the escape \/.
type jsonEditor struct {
	text      string
	documents []*jsonValue
}

// jsonValue says where a value is in the text.
type jsonValue struct {
	start, end int
	// members are an object's by their keys, or an array's by their numbers.
	members map[string]*jsonValue
	// firstKey is where an object's first key starts.
	firstKey int
}

func parseJSON(text string) (editor jsonEditor, isJSON bool) {
	// Spaces take the place of each byte order mark, so that no offset changes.
	p := jsonParser{text: strings.ReplaceAll(text, byteOrderMark, strings.Repeat(" ", len(byteOrderMark)))}
	p.decoder = json.NewDecoder(strings.NewReader(p.text))
	p.decoder.UseNumber()
	editor.text = text
	for p.decoder.More() {
		value, err := p.value()
		if err != nil {
			return editor, false
		}
		editor.documents = append(editor.documents, value)
	}
	_, err := p.decoder.Token()
	return editor, errors.Is(err, io.EOF)
}

type jsonParser struct {
	text    string
	decoder *json.Decoder
}

// nextStart is where the next token starts. The decoder tells only where the last one ended.
func (p jsonParser) nextStart() int {
	return len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\r\n,:"))
}

func (p jsonParser) value() (*jsonValue, error) {
	value := &jsonValue{start: p.nextStart()}
	token, err := p.decoder.Token()
	if opening, hasMembers := token.(json.Delim); hasMembers {
		value.firstKey = p.nextStart()
		value.members, err = p.members(opening == '{')
	}
	value.end = int(p.decoder.InputOffset())
	return value, err
}

// members reads up to the end of an object or an array.
func (p jsonParser) members(haveKeys bool) (members map[string]*jsonValue, err error) {
	members = map[string]*jsonValue{}
	for p.decoder.More() {
		key := strconv.Itoa(len(members))
		if haveKeys {
			token, err := p.decoder.Token()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
		}
		members[key], err = p.value()
		if err != nil {
			return nil, err
		}
	}
	_, err = p.decoder.Token()
	return members, err
}

func (e jsonEditor) set(document int, path []string, value string) edit {
	at := e.documents[document]
	for len(path) > 0 && at.members[path[0]] != nil {
		at, path = at.members[path[0]], path[1:]
	}
	if len(path) == 0 || len(at.members) == 0 {
		return edit{at.start, at.end, flowValue(path, value)}
	}
	return beforeFirstPair(e.text, at.firstKey, flowPair(path, value))
}
