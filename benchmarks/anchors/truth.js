// Prints what a folder of TypeScript and JavaScript defines, in the shape of truth.Definition.
const crypto = require("crypto");
const fs = require("fs");
const path = require("path");
const ts = require("typescript");

const root = process.argv[2];
const found = [];

function dump(node, skipped, out, uses) {
  if (skipped(node)) return;
  if (ts.isParenthesizedExpression(node)) return dump(node.expression, skipped, out, uses);
  if (ts.isParenthesizedTypeNode(node)) return dump(node.type, skipped, out, uses);
  const declared = ts.isVariableDeclarationList(node) && node.flags & ts.NodeFlags.BlockScoped;
  out.push([node.kind, node.text, node.operator, node.token, node.isTypeOnly, declared]);
  if (ts.isMemberName(node)) uses.add(node.text);
  ts.forEachChild(node, (child) => dump(child, skipped, out, uses));
  out.push(0);
}

const isFunction = (node) => node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node));
const isMethod = (node) => ts.isMethodDeclaration(node) || ts.isAccessor(node);
const nameOf = (node) => (ts.isConstructorDeclaration(node) ? "constructor" : node.name?.text);

function kindOf(node, isNested) {
  if (ts.isFunctionDeclaration(node) || ts.isConstructorDeclaration(node) || isMethod(node))
    return node.body && "function";
  if (ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node))
    return isFunction(node.initializer) ? "function" : !isNested && "value";
  if (ts.isClassDeclaration(node)) return "class";
  const isType = ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node);
  return (isType || ts.isEnumDeclaration(node) || ts.isMethodSignature(node)) && "value";
}

function visit(parent, file, prefix, isNested) {
  const lineAt = (position) => file.getLineAndCharacterOfPosition(position).line + 1;
  let overloads = [];
  ts.forEachChild(parent, (node) => {
    const [name, kind] = [nameOf(node), kindOf(node, isNested)];
    if (!kind || !name) {
      overloads = name && ts.isFunctionLike(node) ? [...overloads, node] : [];
      return visit(node, file, prefix, isNested || ts.isFunctionLike(node));
    }
    const isAlone = ts.isVariableDeclaration(node) && parent.declarations?.length === 1;
    const whole = isAlone ? parent.parent : node;
    const nodes = [...overloads.filter((each) => nameOf(each) === name), whole];
    const skipped = (each) =>
      (each === each.parent.name && [node, ...overloads].includes(each.parent)) ||
      (kind === "class" && each.parent === node && isMethod(each));
    const [out, uses] = [[], new Set()];
    nodes.forEach((each) => dump(each, skipped, out, uses));
    if (ts.isConstructorDeclaration(node))
      parent.heritageClauses?.forEach((each) => dump(each, () => false, [], uses));
    const body = (node.initializer ?? node).body;
    found.push({
      path: file.fileName,
      qualified: prefix + name,
      name,
      kind,
      digest: crypto.createHash("sha256").update(JSON.stringify(out)).digest("hex"),
      line: lineAt((node.name ?? node).getStart()),
      start_line: lineAt(nodes[0].getStart(file, true)),
      end_line: lineAt(whole.end),
      uses: [...uses].map((each) => file.imported.get(each) ?? each),
      is_nested: isNested || ts.isObjectLiteralExpression(parent),
      statements: (body?.statements ?? []).map((each) => [
        lineAt(each.getStart()),
        lineAt(each.end),
      ]),
    });
    overloads = [];
    visit(node, file, `${prefix}${name}.`, isNested || kind === "function");
  });
}

for (const name of fs.readdirSync(root, { recursive: true }).sort()) {
  if (!/\.[cm]?[jt]sx?$/.test(name) || !fs.statSync(path.join(root, name)).isFile()) continue;
  const text = fs.readFileSync(path.join(root, name), "utf8");
  const fileName = name.split(path.sep).join("/");
  const file = ts.createSourceFile(fileName, text, ts.ScriptTarget.Latest, true);
  const imports = file.statements.flatMap(
    (each) => each.importClause?.namedBindings?.elements ?? [],
  );
  file.imported = new Map(
    imports.map((each) => [each.name.text, (each.propertyName ?? each.name).text]),
  );
  visit(file, file, "", false);
}
console.log(JSON.stringify(found));
