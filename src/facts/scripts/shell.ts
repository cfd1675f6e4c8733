import type { Node } from 'web-tree-sitter';
import { interpreterOf } from './commands.js';
import { anyOf, combine, DEEPEST, type Recorder, UNKNOWN, variable } from './script.js';

const STATEMENTS = [
  'variable_assignment',
  'for_statement',
  'command',
  'file_redirect',
  'heredoc_redirect',
  'binary_expression',
  'unary_expression',
];
const EQUALITY = /^(==?|!=|=~|-eq|-ne)$/;

/** Follows the variables of a shell script in the order of its text. */
export function readShell(root: Node, record: Recorder): void {
  const variables = new Map<string, string[]>();

  function valuesOf(node: Node | null, depth = 0): string[] {
    if (!node || depth > DEEPEST) return [UNKNOWN];
    const parts = (): string[][] => node.namedChildren.map((child) => valuesOf(child, depth + 1));
    switch (node.type) {
      case 'word':
      case 'number':
      case 'regex':
      case 'extglob_pattern':
        return [node.text.replace(/\\(.)/gs, '$1')];
      case 'string_content':
        return [node.text.replace(/\\(["$`\\])/g, '$1')];
      case 'raw_string':
      case 'ansi_c_string':
        return [node.text.replace(/^\$?'|'$/g, '')];
      case 'string':
        // The tree leaves the line ends of a string out of its parts.
        return /[$`]/.test(node.text) ? combine(parts()) : [node.text.slice(1, -1).replace(/\\(["\\])/g, '$1')];
      case 'concatenation':
      case 'command_name':
        return combine(parts());
      case 'array':
        return anyOf(parts());
      case 'simple_expansion':
      case 'expansion': {
        const name = /\w+/.exec(node.text)?.[0] ?? '';
        const fallbacks = /^\$\{\w+:?[-=]/.test(node.text) ? parts().slice(1) : [];
        return anyOf([variables.get(name) ?? [variable(name)], ...fallbacks]);
      }
      default:
        return [UNKNOWN];
    }
  }

  const fieldValues = (node: Node, field: string): string[][] =>
    node.childrenForFieldName(field).map((child) => valuesOf(child));

  function readHeredoc(redirect: Node): void {
    const body = redirect.parent?.childForFieldName('body');
    const words = body?.descendantsOfType('command').at(-1)?.text.split(/\s+/) ?? [];
    const language = interpreterOf(words);
    const text = redirect.namedChildren.find(({ type }) => type === 'heredoc_body')?.text;
    if (language && text) record.nested(language, text);
  }

  for (const node of root.descendantsOfType(STATEMENTS)) {
    const { row } = node.startPosition;
    const operator = node.childForFieldName('operator')?.text ?? '';
    if (node.type === 'variable_assignment' || node.type === 'for_statement') {
      const values = anyOf(fieldValues(node, 'value'));
      variables.set((node.childForFieldName('name') ?? node.childForFieldName('variable'))?.text ?? '', values);
      record.use('name', values, row);
    } else if (node.type === 'command')
      record.command([...fieldValues(node, 'name'), ...fieldValues(node, 'argument')], row);
    else if (node.type === 'heredoc_redirect') readHeredoc(node);
    else if (node.type === 'file_redirect') {
      // The tree takes the command's further arguments for destinations.
      const [file = [], ...rest] = fieldValues(node, 'destination');
      if (!/^\d*[<>]&/.test(node.text)) record.use(/^\d*</.test(node.text) ? 'read' : 'write', file, row);
      record.use('read', anyOf(rest), row);
    } else if (node.type === 'unary_expression') record.use('look', valuesOf(node.lastNamedChild), row);
    else if (EQUALITY.test(operator))
      record.compare(anyOf([...fieldValues(node, 'left'), ...fieldValues(node, 'right')]), row);
  }
}
