package mirror

import "encoding/json"

// fromVersion1 reads a record of version 1, which has the fields of its one set at the top.
func fromVersion1(data []byte) (record, error) {
	var set Set
	err := json.Unmarshal(data, &set)
	return record{Version: recordVersion, Sets: []*Set{&set}}, err
}
