import type { Node } from 'web-tree-sitter';
import { type Access, anyOf, combine, DEEPEST, type Recorder, UNKNOWN, variable } from './script.js';

const named = (names: string): Set<string> => new Set(names.split(' '));

/** Calls that give their first argument back, or the object that they are called on. */
const KEEPS_ARGUMENT = named(
  'str int float abs round approx set frozenset list tuple sorted enumerate array abspath realpath expanduser dedent',
);
const KEEPS_OBJECT = named('strip rstrip lower upper encode resolve absolute expanduser items values');
const JOINS = named('Path PurePath PosixPath join joinpath glob rglob');
const WRITES = named('write_text write_bytes touch to_csv to_json to_parquet savefig save savetxt');
const WRITES_SECOND = named('copy copy2 copyfile copytree move rename symlink');
const LOOKS = named(
  'exists is_file is_dir isfile isdir is_symlink stat getsize access chmod chdir mkdir makedirs unlink remove rmtree listdir iterdir print fail skip append insert',
);
const RUNS = named('run call check_call check_output Popen system popen getoutput');
const ASSERTS =
  /^(assert(Almost|List|Dict|Set|Count)?Equals?|assertIn|assert_\w*(equal|close)|isclose|allclose|startswith|endswith)$/;
const CONTAINERS = named('list tuple set dictionary expression_list parenthesized_expression');
const BINDINGS = ['assignment', 'for_statement', 'for_in_clause', 'parameters', 'as_pattern_target'];
const STATEMENTS = [...BINDINGS, 'call', 'comparison_operator', 'import_statement', 'import_from_statement', 'string'];
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '\n': '' };

const joinPath = (folder: string, name: string): string =>
  name.startsWith('/') ? name : `${folder.replace(/\/$/, '')}/${name}`;

const fileOfModule = (module: string): string => `${module.replaceAll('.', '/')}.py`;

interface Call {
  name: string;
  object: Node | null;
  positional: Node[];
  keywords: Map<string, Node | null>;
}

function callAt(node: Node): Call {
  const callee = node.childForFieldName('function');
  const all = node.childForFieldName('arguments')?.namedChildren.filter(({ type }) => type !== 'comment') ?? [];
  const keywords = all.filter(({ type }) => type === 'keyword_argument');
  return {
    name: (callee?.childForFieldName('attribute') ?? callee)?.text ?? '',
    object: callee?.childForFieldName('object') ?? null,
    positional: all.filter(({ type }) => type !== 'keyword_argument'),
    keywords: new Map(keywords.map((each) => [each.firstChild?.text ?? '', each.lastChild])),
  };
}

/** Follows the variables of a Python program in the order of its text. A list or a dictionary stands for all its values. */
class PythonReader {
  private readonly variables = new Map<string, string[]>();

  constructor(private readonly record: Recorder) {}

  read(root: Node): void {
    // A function or a comprehension may use a name that is set further down.
    for (const node of root.descendantsOfType(BINDINGS)) this.bind(node);
    for (const node of root.descendantsOfType(STATEMENTS)) {
      const { row } = node.startPosition;
      if (BINDINGS.includes(node.type)) this.record.use('name', this.bind(node), row);
      else if (node.type === 'call') this.readCall(callAt(node), row);
      else if (node.type === 'comparison_operator') this.readComparison(node, row);
      else if (node.type !== 'string') this.readImport(node, row);
      else if (node.parent?.type !== 'expression_statement') this.record.use('name', this.valuesOf(node), row);
    }
  }

  private bind(node: Node): string[] {
    if (node.type === 'as_pattern_target') this.variables.delete(node.text);
    if (node.type === 'parameters') {
      for (const each of node.namedChildren) {
        const name = each.childForFieldName('name') ?? each.firstNamedChild ?? each;
        this.variables.set(name.text, this.valuesOf(each.childForFieldName('value')));
      }
      return [];
    }
    const [left, values] = [node.childForFieldName('left'), this.valuesOf(node.childForFieldName('right'))];
    const targets = left && /pattern/.test(left.type) ? left.namedChildren : [left];
    // After a branch, the name may still have the value that it had before.
    const isInBranch = /^(if|elif|else|except)_/.test(node.parent?.parent?.parent?.type ?? '');
    for (const name of targets.map((target) => target?.text ?? '')) {
      const before = this.variables.get(name) ?? [];
      this.variables.set(name, isInBranch ? anyOf([values, before.length > 0 ? before : [UNKNOWN]]) : values);
    }
    return values;
  }

  /** Empty where nothing is known. */
  private valuesOf(node: Node | null | undefined, depth = 0): string[] {
    if (!node || depth > DEEPEST) return [];
    const of = (child: Node | null | undefined): string[] => this.valuesOf(child, depth + 1);
    const field = (name: string): string[] => of(node.childForFieldName(name));
    if (CONTAINERS.has(node.type)) return anyOf(node.namedChildren.map(of));
    switch (node.type) {
      case 'integer':
      case 'float':
        return [node.text.replaceAll('_', '')];
      case 'unary_operator':
        return field('argument').map((value) => `${node.firstChild?.text}${value}`);
      case 'string':
        return combine(node.namedChildren.slice(1, -1).map(of));
      case 'concatenated_string':
        return combine(node.namedChildren.map(of));
      case 'string_content':
        return [
          node.childCount > 0 ? node.text.replace(/\\(.)/gs, (_, letter) => ESCAPES[letter] ?? letter) : node.text,
        ];
      case 'interpolation':
        return field('expression');
      case 'pair':
        return field('value');
      case 'subscript':
        return /environ$/.test(node.firstChild?.text ?? '') ? field('subscript').map(variable) : field('value');
      case 'identifier':
        return this.variables.get(node.text) ?? [];
      case 'attribute':
        return this.variables.get(node.text) ?? (/^(self|cls)\./.test(node.text) ? field('attribute') : []);
      case 'binary_operator':
        return this.valuesOfOperation(node.childForFieldName('operator')?.text, field('left'), field('right'));
      case 'call':
        return this.valuesOfCall(callAt(node), of);
      default:
        return [];
    }
  }

  private valuesOfOperation(operator: string | undefined, left: string[], right: string[]): string[] {
    // A difference is how a number is compared within a tolerance.
    if (operator === '-') return anyOf([left, right]);
    if ([...left, ...right].every((value) => Number.isFinite(Number(value)))) return [];
    if (operator === '%') return left.map((value) => value.replace(/%\d*[sd]/g, () => UNKNOWN));
    if (operator === '/') return combine([left, right], joinPath);
    return operator === '+' ? combine([left, right]) : [];
  }

  private valuesOfCall({ name, object, positional }: Call, of: (node?: Node | null) => string[]): string[] {
    const [first, second] = positional;
    if (name === 'getenv' || (name === 'get' && object?.text.endsWith('environ')))
      return [...of(first).map(variable), ...of(second)];
    if (name === 'home') return [variable('HOME')];
    if (name === 'format') return of(object).map((value) => value.replace(/(?<!\$)\{[^{}]*\}/g, () => UNKNOWN));
    if (JOINS.has(name) && object?.type !== 'string') {
      const start = of(object);
      return combine([...(start.length > 0 ? [start] : []), ...positional.map(of)], joinPath);
    }
    if (first) return KEEPS_ARGUMENT.has(name) ? of(first) : [];
    return KEEPS_OBJECT.has(name) ? of(object) : [];
  }

  private readCall(call: Call, row: number): void {
    const { name, object, positional, keywords } = call;
    const operands = [object, ...positional, ...keywords.values()].map((node) => this.valuesOf(node));
    const [ofObject = [], first = [], second = []] = operands;
    const use = (access: Access, values: string[]): void => this.record.use(access, values, row);
    if (ASSERTS.test(name)) this.record.compare([...first, ...second], row);
    else if (name === 'import_module') use('run', first.map(fileOfModule));
    else if (RUNS.has(name) && object?.text !== 'runpy') {
      // More words may be added to the list.
      const list = positional[0]?.childForFieldName('left') ?? positional[0];
      const words = list?.type === 'list' && list.namedChildren;
      if (words)
        this.record.command(
          words.map((word) => (word.text === 'sys.executable' ? ['python'] : this.valuesOf(word))),
          row,
        );
      else for (const text of first) this.record.nested('shell', text);
      use('look', this.valuesOf(keywords.get('cwd')));
    } else if (name === 'format' || JOINS.has(name) || KEEPS_ARGUMENT.has(name) || KEEPS_OBJECT.has(name))
      use(
        name.endsWith('glob') ? 'read' : 'name',
        this.valuesOfCall(call, (node) => this.valuesOf(node)),
      );
    else if (name === 'open') {
      const [path, mode] = ofObject.length > 0 ? [ofObject, first] : [first, second];
      use(
        [...mode, ...this.valuesOf(keywords.get('mode'))].some((each) => /^[wax]/.test(each)) ? 'write' : 'read',
        path,
      );
    } else if (WRITES.has(name)) use('write', name.startsWith('write_') || ofObject.length > 0 ? ofObject : first);
    else if (WRITES_SECOND.has(name)) {
      use('read', first);
      use('write', second);
    } else use(LOOKS.has(name) ? 'look' : 'read', anyOf(operands));
  }

  /** What must be absent is no answer. */
  private readComparison(node: Node, row: number): void {
    const sides = node.namedChildren.map((side) => this.valuesOf(side));
    if (node.childForFieldName('operators')?.type !== 'not in') this.record.compare(anyOf(sides), row);
  }

  private readImport(node: Node, row: number): void {
    const from = node.childForFieldName('module_name')?.text.replace(/^\.+/, '');
    const names = node.childrenForFieldName('name').map((each) => (each.childForFieldName('name') ?? each).text);
    const modules = from ? [from, ...names.map((name) => `${from}.${name}`)] : names;
    this.record.use('run', modules.map(fileOfModule), row);
  }
}

export const readPython = (root: Node, record: Recorder): void => new PythonReader(record).read(root);
