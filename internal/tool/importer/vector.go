package importer

import (
	"errors"
	"fmt"
	"strconv"
)

// ParseVector reads an embedding that is written as a JSON array.
func ParseVector(text string) ([]float32, error) { return parseVector(value{cell, text}) }

func parseVector(v value) ([]float32, error) {
	if v.kind == quoted {
		v.kind = cell // pgvector's columns reach JSON as strings
	}
	list, _ := v.list()
	if len(list) == 0 {
		return nil, errors.New("the vector is not an array of numbers; write it like [0.12, -0.5]")
	}
	vector := make([]float32, len(list))
	for i, element := range list {
		x, err := strconv.ParseFloat(element.text, 32)
		if err != nil {
			return nil, fmt.Errorf("element %d of the vector is not a 32-bit number; embed the text again", i+1)
		}
		vector[i] = float32(x)
	}
	return vector, nil
}
