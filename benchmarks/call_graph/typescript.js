// node typescript.js MODULES scip INDEX     prints the occurrences in a SCIP index
// node typescript.js MODULES syntax FILE... prints call sites and definitions, as TypeScript parses them
const fs = require("fs");
const [modules, mode, ...paths] = process.argv.slice(2);
const oracle = `${modules}/@sourcegraph/scip-typescript`;

function occurrences(path) {
  const { scip } = require(`${oracle}/dist/src/scip.js`);
  const documents = scip.Index.deserializeBinary(fs.readFileSync(path)).documents;
  return documents.flatMap((document) =>
    document.occurrences.map(({ range, symbol, symbol_roles }) => [
      [document.relative_path, range[0] + 1, range[1]],
      symbol,
      Boolean(symbol_roles & scip.SymbolRole.Definition),
    ]),
  );
}

function syntax(paths) {
  const ts = require(require.resolve("typescript", { paths: [oracle] }));
  const found = { sites: [], definitions: [] };
  const isCode = (node) =>
    node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node) || ts.isClassExpression(node));
  for (const path of paths) {
    const file = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);
    const place = (node) => {
      const { line, character } = file.getLineAndCharacterOfPosition(node.getStart());
      return [path, line + 1, character];
    };
    const visit = (node) => {
      if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
        let callee = node.expression;
        while (ts.isNonNullExpression(callee)) callee = callee.expression;
        const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
        if (ts.isMemberName(name)) found.sites.push([place(name), name.text, place(node)[1]]);
      } else if (ts.isConstructorDeclaration(node) && node.parent.name) {
        const keyword = node.getChildren().find((c) => c.kind === ts.SyntaxKind.ConstructorKeyword);
        for (const at of [node, keyword]) found.definitions.push([place(at), node.parent.name.text]);
      } else if (node.name && (ts.isFunctionLike(node) || ts.isClassLike(node) || isCode(node.initializer))) {
        if (!ts.isAccessor(node) && !ts.isParameter(node) && !ts.isBindingElement(node)) {
          found.definitions.push([place(node.name), node.name.getText()]);
        }
      }
      ts.forEachChild(node, visit);
    };
    visit(file);
  }
  return found;
}

process.stdout.write(JSON.stringify(mode === "scip" ? occurrences(paths[0]) : syntax(paths)));
