package main

import (
	"context"
	"strconv"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// jsonCount is the matches with one value of a tag, or in one period.
type jsonCount struct {
	Tag    string  `json:"tag,omitempty"`
	Value  *string `json:"value,omitempty"`
	Period string  `json:"period,omitempty"`
	Start  string  `json:"start,omitempty"`
	Count  int     `json:"count"`
}

func (job *searchJob) printCounts(counts search.Counts) error {
	if job.count {
		job.printf("%d\n", counts.Total) // which is JSON too
	}
	var lines []jsonCount
	var tables [][][]string
	for _, tag := range job.query.Facets {
		table := [][]string{{"COUNT", tag}}
		values := counts.Facets[tag]
		if job.given("limit") {
			values = values[:min(len(values), job.query.Limit)]
		}
		for _, c := range values {
			table, lines = append(table, []string{strconv.Itoa(c.Count), c.Value}), append(lines, jsonCount{Tag: tag, Value: &c.Value, Count: c.Count})
		}
		tables = append(tables, table)
	}
	if job.period != "" {
		table := [][]string{{"COUNT", job.period}}
		for _, c := range counts.Periods {
			start := timeText(c.Start)
			table, lines = append(table, []string{strconv.Itoa(c.Count), start}), append(lines, jsonCount{Period: job.period, Start: start, Count: c.Count})
		}
		tables = append(tables, table)
	}
	if job.json {
		for _, line := range lines {
			if err := job.printJSON(line); err != nil {
				return err
			}
		}
		return nil
	}
	for i, table := range tables {
		if i > 0 || job.count {
			job.printf("\n")
		}
		job.printTable(table)
	}
	return nil
}

func (job *searchJob) printCompletions(ctx context.Context, ix *engine.Index, q search.Query) error {
	completions, err := ix.Complete(ctx, q)
	if err != nil {
		return err
	}
	for _, c := range completions {
		if !job.json {
			job.printf("%s\n", oneLine(c.Text))
			continue
		}
		err := job.printJSON(struct {
			Word  string `json:"word"`
			Text  string `json:"text"`
			Count int    `json:"count"`
		}(c))
		if err != nil {
			return err
		}
	}
	return nil
}
