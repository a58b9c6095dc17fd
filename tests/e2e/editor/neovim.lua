-- Works on the open main.yaml through Neovim's own client, and prints what it saw as JSON.
local patience = 120000

local function ask(method, line, character, more)
  local params = { textDocument = vim.lsp.util.make_text_document_params(), position = { line = line, character = character } }
  local answers = vim.lsp.buf_request_sync(0, "textDocument/" .. method, vim.tbl_extend("force", params, more or {}), patience)
  return select(2, next(answers)).result
end

local function count_is(count)
  return vim.wait(patience, function() return #vim.diagnostic.get(0) == count end)
end

local ok, seen = pcall(function()
  assert(count_is(1))
  local found = vim.diagnostic.get(0)[1]
  local range = { start = { line = found.lnum, character = found.col }, ["end"] = { line = found.lnum, character = found.end_col } }
  local sent = { range = range, message = found.message, data = found.user_data.lsp.data }
  local fix = ask("codeAction", 0, 0, { range = range, context = { diagnostics = { sent } } })[1]
  vim.lsp.util.apply_workspace_edit(fix.edit, "utf-16")
  assert(count_is(0))
  return {
    message = found.message,
    fixed = vim.fn.getline(found.lnum + 1),
    offered = vim.tbl_map(function(item) return item.label end, ask("completion", 16, 50)),
    defined_in = ask("definition", 8, 12)[1].uri,
  }
end)
io.stdout:write(ok and vim.fn.json_encode(seen) or seen)
vim.cmd("qall!")
