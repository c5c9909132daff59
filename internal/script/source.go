package script

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"

	"millrace/internal/script/analysis"
	"millrace/internal/script/sqlpp"
	"millrace/schema"
)

const (
	maxSourceBytes = 1 << 20
	// partSeparator ends a line comment and an open statement.
	partSeparator = "\n;\n"
)

// source is a function's whole script. Its text has the user's code first, so
// that every position that goja reports is a position in that code; the parsed
// statements are then put in the order in which they run.
type source struct {
	fileName string
	dialect  sqlpp.Dialect
	// parts is the code, the headers, the footers, then each constant.
	parts []part
	// code is as the user wrote it, and rewritten as its part has it, with calls for its SQL++.
	code      string
	rewritten *sqlpp.Rewritten
	// lines are the code's. Each begins at its lineStarts, and in the part at its rewrittenStarts.
	lines                       []string
	lineStarts, rewrittenStarts []int
}

const (
	codePart = iota
	headersPart
	footersPart
	firstConstantPart
)

type part struct {
	name, text string
	start      int
	statements []ast.Statement
}

func newSource(fn *schema.Function, dialect sqlpp.Dialect) (*source, error) {
	s := &source{fileName: fn.Name + ".js", dialect: dialect, code: fn.Code, parts: []part{
		{name: "the code", text: fn.Code},
		{name: "handler_headers", text: strings.Join(fn.Settings.Lines("handler_headers"), "\n")},
		{name: "handler_footers", text: strings.Join(fn.Settings.Lines("handler_footers"), "\n")},
	}}
	for _, constant := range fn.Config.Constants {
		s.parts = append(s.parts, part{
			name: "constant " + constant.Alias,
			text: "const " + constant.Alias + " = " + constant.Literal,
		})
	}
	if size := s.layOut(); size > maxSourceBytes {
		return nil, &CompileError{Message: fmt.Sprintf(
			"the code, headers, footers and constants have %d bytes; the limit is %d", size, maxSourceBytes)}
	}
	s.lines, s.lineStarts = sqlpp.LineBreak.Split(fn.Code, -1), lineStarts(fn.Code)
	return s, s.rewriteStatements(fn)
}

func (s *source) layOut() (size int) {
	for i := range s.parts {
		s.parts[i].start = size
		size += len(s.parts[i].text) + len(partSeparator)
	}
	return size
}

func lineStarts(text string) []int {
	starts := []int{0}
	for _, lineBreak := range sqlpp.LineBreak.FindAllStringIndex(text, -1) {
		starts = append(starts, lineBreak[1])
	}
	return starts
}

// rewriteStatements leaves the other parts alone, as Couchbase does.
func (s *source) rewriteStatements(fn *schema.Function) error {
	outside := slices.Concat(bucketAliases(fn), urlAliases(fn))
	for _, p := range s.parts[headersPart:] {
		outside = append(outside, sqlpp.Variables(p.text)...)
	}
	statements, err := s.dialect.Find(s.code, outside)
	if unclosed, ok := errors.AsType[*sqlpp.UnclosedError](err); ok {
		return s.errorInCode(unclosed.Start, "SyntaxError: "+unclosed.Error())
	}
	s.rewritten = s.dialect.Rewrite(s.code, statements)
	s.parts[codePart].text, s.rewrittenStarts = s.rewritten.Text, lineStarts(s.rewritten.Text)
	s.layOut()
	return err
}

// parse checks each part alone, so that none can swallow the next, then all together.
func (s *source) parse() (*ast.Program, error) {
	var whole strings.Builder
	for _, p := range s.parts {
		if _, err := s.parseText(p.text, p.start); err != nil {
			return nil, err
		}
		whole.WriteString(p.text + partSeparator)
	}
	tree, err := s.parseText(whole.String(), 0)
	if err != nil {
		return nil, err
	}
	current := 0
	for _, statement := range tree.Body {
		if _, empty := statement.(*ast.EmptyStatement); empty {
			continue
		}
		for current+1 < len(s.parts) && offsetOf(statement.Idx0()) >= s.parts[current+1].start {
			current++
		}
		s.parts[current].statements = append(s.parts[current].statements, statement)
	}
	tree.Body = s.runningOrder()
	return tree, nil
}

func (s *source) parseText(text string, start int) (*ast.Program, error) {
	// With source maps on, a comment in the code could make the parser read a file.
	tree, err := goja.Parse(s.fileName, text, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, s.syntaxError(err, start)
	}
	return tree, nil
}

// runningOrder leads with the headers' directives, which govern the whole script.
func (s *source) runningOrder() []ast.Statement {
	headers := s.parts[headersPart].statements
	var body []ast.Statement
	for len(headers) > 0 && analysis.Directive(headers[0]) != nil {
		body, headers = append(body, headers[0]), headers[1:]
	}
	for _, constant := range s.parts[firstConstantPart:] {
		body = append(body, constant.statements...)
	}
	body = append(body, headers...)
	body = append(body, s.parts[codePart].statements...)
	return append(body, s.parts[footersPart].statements...)
}

func offsetOf(idx file.Idx) int { return int(idx) - 1 }

// syntaxError places an error of goja's parser or compiler, whose text began at start.
func (s *source) syntaxError(err error, start int) error {
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		return s.errorAt(start+syntax.Offset, "SyntaxError: "+syntax.Message)
	}
	return &CompileError{Message: err.Error()}
}

func (s *source) errorAt(offset int, message string) *CompileError {
	for i := len(s.parts) - 1; i > codePart; i-- {
		if offset >= s.parts[i].start {
			return &CompileError{Message: message + " in " + s.parts[i].name}
		}
	}
	return s.errorInCode(s.origin(offset), message)
}

// origin turns an offset in the script into one in the user's code.
func (s *source) origin(offset int) int { return min(max(s.rewritten.Origin(offset), 0), len(s.code)) }

func (s *source) errorInCode(offset int, message string) *CompileError {
	line, column := s.lineAndColumn(offset)
	return &CompileError{Message: message, Line: line, Column: column, Index: utf8.RuneCountInString(s.code[:offset])}
}

func (s *source) lineAndColumn(offset int) (line, column int) {
	line = sort.SearchInts(s.lineStarts, offset+1)
	return line, utf8.RuneCountInString(s.code[s.lineStarts[line-1]:offset]) + 1
}

// place returns where a stack frame is in the user's code; line is 0 if it is elsewhere.
func (s *source) place(frame *goja.StackFrame) (line, column int) {
	at := frame.Position()
	if at.Filename != s.fileName || at.Line < 1 || at.Line > len(s.lines) {
		return 0, 0
	}
	return s.lineAndColumn(s.origin(s.rewrittenStarts[at.Line-1] + max(at.Column-1, 0)))
}
