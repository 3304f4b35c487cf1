package trustee

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// SNPLevel is the version of each part of a host's firmware. A firmware update changes it.
type SNPLevel struct{ Bootloader, TEE, SNP, Microcode int }

// ParseSNPLevel reads bootloader=N,tee=N,snp=N,microcode=N.
func ParseSNPLevel(text string) (level SNPLevel, err error) {
	names := []string{"bootloader", "tee", "snp", "microcode"}
	values, err := keyValues(text, names...)
	if err != nil {
		return level, err
	}
	for i, into := range []*int{&level.Bootloader, &level.TEE, &level.SNP, &level.Microcode} {
		*into, err = strconv.Atoi(values[names[i]])
		if err != nil || *into < 0 || *into > 255 {
			return level, fmt.Errorf("%s is %.20q: give a decimal number from 0 to 255", names[i], values[names[i]])
		}
	}
	return level, nil
}

// TDXValues are, in hex, those of a guest that its owner trusts.
type TDXValues struct{ MRTD, RTMR1, RTMR2, XFAM string }

// ParseTDXValues reads mr_td=HEX,rtmr_1=HEX,rtmr_2=HEX,xfam=HEX.
func ParseTDXValues(text string) (tdx TDXValues, err error) {
	names, sizes := []string{"mr_td", "rtmr_1", "rtmr_2", "xfam"}, []int{48, 48, 48, 8}
	values, err := keyValues(text, names...)
	if err != nil {
		return tdx, err
	}
	for i, into := range []*string{&tdx.MRTD, &tdx.RTMR1, &tdx.RTMR2, &tdx.XFAM} {
		// Trustee compares text, and writes hex in lower case.
		*into = strings.ToLower(values[names[i]])
		if decoded, err := hex.DecodeString(*into); err != nil || len(decoded) != sizes[i] {
			return tdx, fmt.Errorf("%s must be %d hex digits with no 0x, as Trustee logs it", names[i], 2*sizes[i])
		}
	}
	return tdx, nil
}

// referenceValues are by the names that Trustee's default attestation policy asks for. Each is a list or a number.
func (t Trust) referenceValues() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	if t.Trial {
		// Every sample attester reports these.
		values["launch_digest"], values["svn"] = encode([]string{"abcde"}), encode([]string{"1"})
		values["major_version"], values["minimum_minor_version"] = encode(1), encode(4)
	}
	if len(t.SNPDigests) > 0 {
		values["snp_launch_measurement"] = setOf(t.SNPDigests, func(digest string) string { return digest })
		values["snp_bootloader"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.Bootloader })
		values["snp_tee_svn"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.TEE })
		values["snp_snp_svn"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.SNP })
		values["snp_microcode"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.Microcode })
	}
	if len(t.TDX) > 0 {
		values["mr_td"] = setOf(t.TDX, func(v TDXValues) string { return v.MRTD })
		values["rtmr_1"] = setOf(t.TDX, func(v TDXValues) string { return v.RTMR1 })
		values["rtmr_2"] = setOf(t.TDX, func(v TDXValues) string { return v.RTMR2 })
		values["xfam"] = setOf(t.TDX, func(v TDXValues) string { return v.XFAM })
	}
	return values
}

func setOf[Item any, Value cmp.Ordered](items []Item, pick func(Item) Value) json.RawMessage {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = pick(item)
	}
	slices.Sort(values)
	return encode(slices.Compact(values))
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("Trustee's formats hold only strings, numbers and lists: %v", err))
	}
	return data
}
